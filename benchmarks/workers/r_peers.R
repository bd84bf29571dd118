# Fits models with the R package named on the command line. serve.py describes the exchange.
# A model is R code that gives a matrix of draws from `d` (the data), `burnin` and `mcmc`.

suppressMessages(library(commandArgs(trailingOnly = TRUE), character.only = TRUE))

# The random-walk step that is best for a normal posterior.
best_tune <- function(formula) 2.4 / sqrt(ncol(model.matrix(formula, head(d))))

# MCMCpack keeps the negative binomial's dispersion apart from the other draws.
with_rho <- function(fit) cbind(as.matrix(fit), attr(fit, "rho.store"))

# MCMCglmm's priors for a k x k covariance. Parameter expansion helps a variance near zero.
vague <- function(k = 1, V = 1) list(V = diag(V, k), nu = k - 1 + 0.002)
expanded <- function() list(V = 1, nu = 1, alpha.mu = 0, alpha.V = 100)
unit_variance <- list(V = 1, fix = 1)

glmm <- function(fixed, ..., G = NULL, R = vague()) {
  prior <- if (is.null(G)) list(R = R) else list(R = R, G = G)
  fit <- MCMCglmm(fixed, ..., prior = prior, data = d, nitt = burnin + mcmc, burnin = burnin, thin = 1,
                  verbose = FALSE, DIC = FALSE, saveX = FALSE, saveZ = FALSE, saveXL = FALSE)
  cbind(fit$Sol, fit$VCV, fit$CP)
}

# The densities of densities.py, each with its start.
logit_density <- function() {
  X <- model.matrix(y ~ ., d)
  y <- as.double(d$y)
  list(start = numeric(ncol(X)), fun = function(beta) {
    eta <- X %*% beta
    sum(y * eta) - sum(log1p(exp(eta)))
  })
}

gamma_density <- function() {
  count <- nrow(d)
  total <- sum(d$y)
  log_total <- sum(log(d$y))
  list(start = c(1, 1), fun = function(theta) {
    shape <- theta[1]
    rate <- theta[2]
    if (min(shape, rate) <= 0) return(-Inf)
    count * (shape * log(rate) - lgamma(shape)) + (shape - 1) * log_total - rate * total - log(shape * rate)
  })
}

metrop <- function(density) {
  MCMCmetrop1R(density$fun, density$start, burnin, mcmc, tune = 2.4 / sqrt(length(density$start)))
}

jags <- function(code, data, parameters) {
  load.module("glm", quiet = TRUE)
  seed <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  model <- jags.model(textConnection(code), data, seed, n.adapt = 0, quiet = TRUE)
  adapt(model, burnin, end.adaptation = TRUE, progress.bar = "none")
  coda.samples(model, parameters, mcmc, progress.bar = "none")[[1]]
}

prepare <- function(request) {
  factors <- request$factors
  classes <- if (length(factors)) sapply(factors, function(factor) "character") else NA
  d <<- read.csv(request$data, row.names = 1, colClasses = classes, na.strings = "")
  for (name in names(factors)) {
    d[[name]] <<- factor(d[[name]], factors[[name]]$categories, ordered = factors[[name]]$ordered)
  }
  model <<- str2lang(request$model)
  list()
}

time_fit <- function(request) {
  list2env(list(mcmc = request$iterations, burnin = ceiling(request$iterations / 10)), globalenv())
  set.seed(request$seed)
  seconds <- system.time(draws <- eval(model, globalenv()))
  writeBin(as.double(t(as.matrix(draws))), request$draws)
  cpu <- seconds[["user.self"]] + seconds[["sys.self"]]
  list(wall = seconds[["elapsed"]], cpu = cpu, shape = c(1, dim(as.matrix(draws))))
}

reply <- function(fields) {
  cat("\n@reply ", jsonlite::toJSON(fields, auto_unbox = TRUE), "\n", sep = "")
  flush(stdout())
}

d <- model <- NULL
input <- file("stdin", "r")
reply(list())
while (length(line <- readLines(input, 1))) {
  request <- jsonlite::fromJSON(line)
  action <- if (is.null(request$model)) time_fit else prepare
  reply(tryCatch(action(request), error = function(error) list(error = conditionMessage(error))))
}
