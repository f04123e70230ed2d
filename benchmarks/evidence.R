# Chib's estimate of a probit's log evidence, again and again: evidence.R FILE REPEATS
suppressMessages(library(MCMCpack))
arguments <- commandArgs(trailingOnly = TRUE)
women <- read.csv(arguments[1])
women$works <- as.integer(women$participation == "yes")
women$nwifeinc <- (women$fincome - women$wage * women$hours) / 1000
formula <- works ~ nwifeinc + education + experience + I(experience^2) + age + youngkids + oldkids
repeats <- as.integer(arguments[2])
begun <- proc.time()
values <- sapply(seq_len(repeats), function(seed) {
  fit <- MCMCprobit(formula, women, burnin = 100, mcmc = 4000, b0 = 0, B0 = 1, seed = seed,
                    marginal.likelihood = "Chib95")
  as.numeric(attr(fit, "logmarglike"))
})
seconds <- sum((proc.time() - begun)[1:2]) / repeats
cat(jsonlite::toJSON(list(values = values, seconds = seconds), auto_unbox = TRUE, digits = NA), "\n")
