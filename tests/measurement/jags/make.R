# Writes items.csv, and to posteriors.json what JAGS makes of it. Run it in this folder.
library(rjags)
set.seed(8)
n <- 80
school <- sample(rep(1:12, length.out = n))
phi <- matrix(rnorm(2 * n), n)
latent <- function(a, b) phi %*% rbind(a, b) + rnorm(n * length(a))
shared <- rnorm(12) %o% c(1.5, 1, -0.8, 0.5, 1) + matrix(rnorm(60, sd = 0.5), 12)
x <- round(latent(c(1.5, 1, -1, 0.5, 1), c(0, 0.5, 0.5, 1.2, -1)) + 1, 2)
g <- round(x + shared[school, ], 2)
o <- latent(c(1.3, 1, -0.8), c(0, 0, 0))
o <- cbind(findInterval(o[, 1], c(-1, 0, 1)), findInterval(o[, 2], 0.3), findInterval(o[, 3], c(-1, -0.3, 0.4, 1.2)))
b <- 1 * (latent(c(2, 0.3, 1, -1, 1, 0.2, 1.5, 0.5), c(0, 2, 1, 1, -1, 1.5, 0, 1)) > 0.3)
gaps <- function(m, prefix) {
  m[runif(length(m)) < 0.06] <- NA
  `colnames<-`(m, paste0(prefix, seq_len(ncol(m))))
}
x <- gaps(x, "x"); g <- gaps(g, "g"); o <- gaps(o, "o"); b <- gaps(b, "b")
write.csv(data.frame(school, x, g, o, b), "items.csv", row.names = FALSE, na = "")

posterior <- function(code, data, names, iterations, inits = list()) {
  chains <- lapply(1:2, function(seed) c(inits, .RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
  model <- jags.model(textConnection(paste("model {", code, "}")), c(data, n = n), chains, 2, quiet = TRUE)
  update(model, 1000, progress.bar = "none")
  all <- coda.samples(model, names, iterations, progress.bar = "none")
  sapply(names, simplify = FALSE, function(name) {
    draws <- all[, sub("\\[.*", "", varnames(all)) == name, drop = FALSE]
    list(mean = colMeans(as.matrix(draws)), sd = apply(as.matrix(draws), 2, sd), ess = effectiveSize(draws))
  })
}

# Matrices have the items in columns, so that they flatten item by item. Flat cutpoints have flat gaps.
ordinal <- "
  for (j in 1:3) {
    cut[j, 1] <- 0
    for (c in 2:4) { gap[j, c] ~ dunif(0, 20); cut[j, c] <- cut[j, c - 1] + gap[j, c] }
    for (i in 1:n) {
      F[i, j, 1] <- 0
      for (c in 2:C[j]) { F[i, j, c] <- phi(cut[j, c - 1] - Lambda[1, j] - Lambda[2, j] * score[i]) }
      F[i, j, C[j] + 1] <- 1
      o[i, j] ~ dcat(F[i, j, 2:(C[j] + 1)] - F[i, j, 1:C[j]] + 1e-14)
    }
  }
  gamma <- c(cut[1, 2], cut[3, 2], cut[1, 3], cut[3, 3], cut[3, 4])
  for (i in 1:n) { score[i] ~ dnorm(0, 1) }
  for (j in 1:p) { Lambda[1, j] ~ dnorm(0, 1) }
  Lambda[2, 1] ~ dnorm(0, 1) T(0, )
  for (j in 2:p) { Lambda[2, j] ~ dnorm(0, 1) }"
continuous <- "
  for (j in 1:2) {
    tau[j] ~ dgamma(1, 0.5); Psi[j] <- 1 / tau[j]
    for (i in 1:n) { x[i, j] ~ dnorm(Lambda[1, j + 3] + Lambda[2, j + 3] * score[i], tau[j]) }
  }"
two_level <- "
  for (j in 1:5) {
    mu[j] ~ dnorm(0, 1e-6)
    tau[j] ~ dgamma(2, 1); Psi[j] <- 1 / tau[j]
    tau2[j] ~ dgamma(2, 1); Psi_school[j] <- 1 / tau2[j]
    for (s in 1:12) { effect[s, j] ~ dnorm(mu[j] + Lambda_school[j] * upper[s], tau2[j]) }
    for (i in 1:n) { g[i, j] ~ dnorm(effect[school[i], j] + Lambda[j] * score[i], tau[j]) }
  }
  Lambda[1] ~ dnorm(0, 1) T(0, ); Lambda_school[1] ~ dnorm(0, 1) T(0, )
  for (j in 2:5) { Lambda[j] ~ dnorm(0, 1); Lambda_school[j] ~ dnorm(0, 1) }
  for (i in 1:n) { score[i] ~ dnorm(0, 1) }
  for (s in 1:12) { upper[s] ~ dnorm(0, 1) }"
# Without constraints only what no rotation changes can be compared.
free_items <- "
  for (j in 1:8) {
    alpha[j] ~ dnorm(0.5, 1)
    for (d in 1:2) { beta[j, d] ~ dnorm(0, 1) }
    length[j] <- sqrt(inprod(beta[j, ], beta[j, ]))
    for (i in 1:n) { z[i, j] ~ dnorm(inprod(beta[j, ], theta[i, ]) - alpha[j], 1); b[i, j] ~ dinterval(z[i, j], 0) }
  }
  for (i in 1:n) { for (d in 1:2) { theta[i, d] ~ dnorm(0, 1) } }"

ratings <- list(o = o + 1, C = c(4, 2, 5))
start <- function(p) list(gap = cbind(NA, matrix(0.7, 3, 3)), Lambda = rbind(0, c(1, 1, -1, 1, 1)[1:p]), score = phi[, 1])
found <- list(
  ordfactanal = posterior(ordinal, c(ratings, p = 3), c("Lambda", "gamma"), 12000, start(3)),
  mixfactanal = posterior(paste(ordinal, continuous), c(ratings, list(p = 5, x = x[, 1:2])), c("Lambda", "gamma", "Psi"), 10000, start(5)),
  two_level = posterior(two_level, list(g = g, school = school), c("Lambda", "Psi", "Lambda_school", "Psi_school", "mu"), 40000,
                        list(score = phi[, 1], upper = shared[, 1] / 1.5, Lambda = c(1, 1, -1, 1, 1), Lambda_school = c(1, 1, -1, 1, 1))),
  irtkd = posterior(free_items, list(b = b), c("alpha", "length"), 30000, list(z = b - 0.5))
)
jsonlite::write_json(found, "posteriors.json", digits = I(5), pretty = TRUE)
