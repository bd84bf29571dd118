# Writes pupils.csv and posteriors.csv, the references of test_complex_jags.py. Run it from this folder.
library(rjags)
set.seed(1)
n <- 180
d <- data.frame(g = rep(1:15, 12), h = sample(15, n, TRUE), male = rbinom(n, 1, 0.5))
x <- rnorm(n); z <- rnorm(n); u <- matrix(rnorm(30, 0, 0.7), 15)
eta <- 0.3 + 0.7 * x + u[d$g, 1]
d$x <- round(x + rnorm(n, 0, sqrt(0.2)), 2)
d$z <- round(z + rnorm(n, 0, sqrt(0.1)), 2)
d$y <- round(eta - 0.5 * z + rnorm(n, 0, 1 + 0.5 * d$male), 2)
d$passed <- rbinom(n, 1, plogis(eta))
d$count <- rpois(n, exp(eta))
d$grade <- findInterval(eta + rnorm(n), c(-0.5, 0.5, 1.5)) + 1
d$pick <- max.col(cbind(0, eta, u[d$g, 2] - x) - log(rexp(3 * n)))
d$h[runif(n) < 0.4 | d$h == d$g] <- NA
write.csv(d, "pupils.csv", row.names = FALSE, na = "")

# Areas 1-8 and 16, which has no rows, are a ring; 9-14 are a line; 15 is an island.
links <- rbind(cbind(c(1:8, 16), c(2:8, 16, 1)), cbind(9:13, 10:14))
A <- matrix(0, 16, 16); A[rbind(links, links[, 2:1])] <- 1
e <- eigen(diag(rowSums(A)) - A)
patterns <- e$vectors[, 1:13] %*% diag(e$values[1:13]^-0.5)

flat <- function(k) sprintf("for (k in 1:%d) { beta[k] ~ dnorm(0, 1e-4) }", k)
variance <- function(name) sprintf("t_%1$s ~ dgamma(2, 1); %1$s <- 1 / t_%1$s;", name)
groups <- paste(variance("Omega_g"), "for (j in 1:15) { u[j] ~ dnorm(0, t_Omega_g) }")
each <- function(...) paste("for (i in 1:length(g)) {", ..., "}")
measured <- function(k, name, error) paste(
  each(sprintf("true%1$d[i] ~ dnorm(me_mean[%1$d], p%1$d); %2$s[i] ~ dnorm(true%1$d[i], 1 / %3$g)", k, name, error)),
  sprintf("me_mean[%1$d] ~ dnorm(0, 1e-4); p%1$d ~ dgamma(0.001, 0.001); me_variance[%1$d] <- 1 / p%1$d;", k)
)
me <- c("beta", "me_mean", "me_variance")
marks <- read.csv("../../../datasets/gcsemv.csv")

cases <- list(
  multinomial = list(c("beta", "Omega_g"), paste(
    flat(4), "P ~ dwish(2 * I, 4); Omega_g <- inverse(P); for (j in 1:15) { u[j, 1:2] ~ dmnorm(beta[1:2], P) }",
    each("p[i, 1] <- 1; for (k in 1:2) { log(p[i, k + 1]) <- u[g[i], k] + beta[2 + k] * x[i] } pick[i] ~ dcat(p[i, ])")
  )),
  ordinal_probit = list(c("beta", "gamma", "Omega_g"), paste(
    flat(2), groups, "for (k in 1:2) { gap[k] ~ dunif(0, 10); gamma[k] <- sum(gap[1:k]) }",
    each(
      "eta[i] <- beta[1] + beta[2] * x[i] + u[g[i]]; F[i, 1] <- 0; F[i, 2] <- phi(-eta[i]); F[i, 5] <- 1;",
      "for (k in 1:2) { F[i, k + 2] <- phi(gamma[k] - eta[i]) } grade[i] ~ dcat(F[i, 2:5] - F[i, 1:4])"
    )
  )),
  two_errors = list(c(me, "sigma2", "Omega_g"), paste(
    flat(3), groups, variance("sigma2"), measured(1, "x", 0.2), measured(2, "z", 0.1),
    each("y[i] ~ dnorm(beta[1] + beta[2] * true1[i] + beta[3] * true2[i] + u[g[i]], t_sigma2)")
  )),
  binomial_error = list(c(me, "Omega_g"), paste(
    flat(2), groups, measured(1, "x", 0.2), each("passed[i] ~ dbern(ilogit(beta[1] + beta[2] * true1[i] + u[g[i]]))")
  )),
  poisson_error = list(me, paste(
    flat(2), measured(1, "x", 0.2), each("count[i] ~ dpois(exp(beta[1] + beta[2] * true1[i]))")
  )),
  spatial = list(c("beta", "Omega_g", "Omega_car_g", "u_car_g"), paste(
    flat(2), groups, variance("Omega_car_g"), "for (k in 1:13) { s[k] ~ dnorm(0, t_Omega_car_g) }",
    "u_car_g <- patterns %*% s;", each("count[i] ~ dpois(exp(beta[1] + beta[2] * x[i] + u[g[i]] + u_car_g[g[i]]))")
  )),
  membership_variance = list(c("beta", "log_sigma2", "Omega_g"), paste(
    flat(2), groups, "for (k in 1:3) { log_sigma2[k] ~ dnorm(0, 1e-4) }",
    each(
      "y[i] ~ dnorm(beta[1] + beta[2] * x[i] + (u[g[i]] + u[second[i]]) / 2,",
      "exp(-log_sigma2[1] - log_sigma2[2] * male[i] - log_sigma2[3] * z[i]))"
    )
  )),
  # JAGS can't observe part of a dmnorm, so the inverse Wishart is written as a marginal and a regression.
  gcsemv = list(c("beta", "sigma2", "Omega_school", "imputed"), "
    for (k in 1:4) { beta[k] ~ dnorm(0, 1e-8) }
    P ~ dwish(R, 2); Omega_school <- inverse(P)
    for (j in 1:73) { u[j, 1:2] ~ dmnorm(beta[1:2], P) }
    t1 ~ dgamma(1 / 2, S[1, 1] / 2); t2 ~ dgamma(1, (S[2, 2] - S[1, 2]^2 / S[1, 1]) / 2)
    b ~ dnorm(S[1, 2] / S[1, 1], t2 * S[1, 1])
    sigma2 <- c(1 / t1, b / t1, b / t1, 1 / t2 + b^2 / t1)
    for (i in 1:length(school)) {
      first[i] <- u[school[i], 1] + beta[3] * boy[i]
      written[i] ~ dnorm(first[i], t1)
      course[i] ~ dnorm(u[school[i], 2] + beta[4] * boy[i] + b * (written[i] - first[i]), t2)
    }
    imputed <- c(written[gaps[1]], course[gaps[2]])")
)
data <- c(d, list(
  second = ifelse(is.na(d$h), d$g, d$h), patterns = patterns, I = diag(2),
  school = as.integer(factor(marks$school)), boy = as.integer(marks$gender == "M"),
  written = marks$written, course = marks$course, gaps = c(which.max(is.na(marks$written)), which.max(is.na(marks$course))),
  R = matrix(c(94, 50, 50, 151), 2), S = matrix(c(250, 146, 146, 360), 2)
))

posterior <- function(case) {
  start <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  text <- textConnection(paste("model {", cases[[case]][[2]], "}"))
  model <- suppressWarnings(jags.model(text, data, start, quiet = TRUE))
  update(model, 500, progress.bar = "none")
  draws <- coda.samples(model, cases[[case]][[1]], if (case == "gcsemv") 6000 else 12000, progress.bar = "none")[[1]]
  moments <- data.frame(mean = colMeans(draws), sd = apply(draws, 2, sd), ess = round(effectiveSize(draws)))
  data.frame(case, variable = sub("\\[.*", "", colnames(draws)), signif(moments, 5))
}
write.csv(do.call(rbind, lapply(names(cases), posterior)), "posteriors.csv", row.names = FALSE, quote = FALSE)
