# Time a Gibbs sampler from R on one regression. The arguments and output are those of nuts.py.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
kind <- arguments[2]
table <- as.matrix(read.csv(arguments[3], header = FALSE))
draws <- as.integer(arguments[5])
precision <- as.numeric(arguments[6])^-2
s2 <- as.numeric(arguments[7])
nu <- as.numeric(arguments[8])
y <- table[, 1]
x <- table[, -1]
k <- ncol(x)
suppressMessages(library(peer, character.only = TRUE))
set.seed(1)

run <- function() {
  if (peer == "bayesm") {
    prior <- list(betabar = rep(0, k), A = diag(precision, k), nu = nu, ssq = s2 / nu)
    made <- runiregGibbs(list(y = y, X = x), prior, list(R = draws, nprint = 0))
    cbind(unclass(made$betadraw), made$sigmasqdraw)
  } else if (peer == "BoomSpikeSlab") {
    prior <- SpikeSlabPrior(x, y, prior.inclusion.probabilities = rep(1, k), max.flips = 0)
    made <- lm.spike(y ~ x - 1, niter = draws, prior = prior, ping = 0)
    cbind(made$beta, made$sigma)
  } else if (kind == "probit") {
    MCMCprobit(y ~ x - 1, burnin = 500, mcmc = draws, B0 = precision, beta.start = 0)
  } else {
    MCMCtobit(y ~ x - 1, burnin = 500, mcmc = draws, B0 = precision, c0 = nu, d0 = s2)
  }
}

timing <- system.time(made <- suppressWarnings(run()))
writeBin(as.vector(t(unclass(made))), arguments[4])
cat(sprintf('\n{"seconds": %f, "compiling": 0}\n', timing[["user.self"]] + timing[["sys.self"]]))
