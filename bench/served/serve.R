# Runs glmnet for the benchmark. bench/contenders/served.py describes the protocol.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
place <- function(name) file.path(arguments[1], name)
read <- function(name, type = "double") readBin(place(name), type, file.size(place(name)) / 4)

y <- read("y")
penalties <- read("penalties")
x <- if (file.exists(place("rows"))) {
  starts <- read("starts", "integer")
  new("dgCMatrix", x = read("values"), i = read("rows", "integer"), p = starts,
      Dim = c(length(y), length(starts) - 1L))
} else {
  matrix(read("values"), length(y))
}
family <- c(logistic = "binomial", softmax = "multinomial", squared = "gaussian",
            poisson = "poisson")[[arguments[2]]]
ridge <- startsWith(arguments[4], "ridge")
intercept <- arguments[5] == "True"
row_weights <- if (file.exists(place("weights"))) read("weights")
lowest <- if (endsWith(arguments[4], "non-negative")) 0 else -Inf
if (family %in% c("binomial", "multinomial")) y <- factor(y)
# glmnet scales a numeric target to unit size, which weakens a ridge penalty by that size.
if (ridge && family == "gaussian") penalties <- penalties * sqrt(mean((y - intercept * mean(y))^2))
# Its manual advises a path, even for one penalty.
if (arguments[4] == "ridge path") penalties <- penalties * 2^(18:0)
last <- function(values) if (ridge) values[, ncol(values), drop = FALSE] else values
covariance <- startsWith(arguments[4], "covariance") || (ridge && is.matrix(x) && ncol(x) < nrow(x))
searches <- arguments[4] == "ridge search"
train <- if (searches) function(...) cv.glmnet(..., nfolds = 5) else glmnet
glmnet.control(fdev = 0, devmax = 1)

cat("ready\n")
input <- file("stdin", "r")
while (length(line <- readLines(input, 1)) > 0) {
  invisible(gc())
  start <- Sys.time()
  fit <- train(x, y, family = family, alpha = 1 - ridge, lambda = penalties, intercept = intercept,
               standardize = FALSE, thresh = as.numeric(line), maxit = 1e7,
               weights = row_weights, lower.limits = lowest,
               type.gaussian = if (covariance) "covariance" else "naive")
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  if (searches) fit <- with(fit$glmnet.fit, list(beta = beta[, fit$index[1], drop = FALSE], a0 = a0[fit$index[1]]))
  weights <- as.matrix(do.call(cbind, lapply(if (is.list(fit$beta)) fit$beta else list(fit$beta), last)))
  if (intercept) weights <- rbind(weights, as.vector(last(rbind(fit$a0))))
  writeBin(as.vector(weights), place("result"))
  cat(seconds, "\n")
}
