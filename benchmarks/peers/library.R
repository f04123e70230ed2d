# Time R's sampler for a system or for selection. The arguments and output are those of library.py.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
table <- as.matrix(read.csv(arguments[3], header = FALSE))
draws <- as.integer(arguments[5])
settings <- as.numeric(arguments[-(1:5)])
suppressMessages(library(peer, character.only = TRUE))
set.seed(1)

system_of_equations <- function(m, coef_sd, s2, nu) {
  k <- ncol(table) / m - 1
  equations <- lapply(1:m, function(j) list(y = table[, j], X = table[, m + (j - 1) * k + 1:k]))
  prior <- list(betabar = rep(0, m * k), A = diag(coef_sd^-2, m * k), nu = nu, V = diag(s2, m))
  V <<- prior$V  # rsurGibbs files a stated V under another name, and then finds this one
  rsurGibbs(list(regdata = equations), prior, list(R = draws + 200, nprint = 0))
}

selection <- function(inclusion) {
  y <- table[, 1]
  x <- table[, -1]
  chances <- c(1, rep(inclusion, ncol(x) - 1))
  prior <- SpikeSlabPrior(x, y, prior.inclusion.probabilities = chances)
  lm.spike(y ~ x - 1, draws + 200, prior = prior, ping = 0)  # its ODA sampler mixes far worse here
}

run <- if (peer == "bayesm") system_of_equations else selection
timing <- system.time(made <- do.call(run, as.list(settings)))
parts <- if (peer == "bayesm") made[c("betadraw", "Sigmadraw")] else made[c("beta", "sigma")]
writeBin(as.vector(t(do.call(cbind, lapply(parts, unclass))[-(1:200), ])), arguments[4])
cat(sprintf('\n{"seconds": %f, "compiling": 0}\n', timing[["user.self"]] + timing[["sys.self"]]))
