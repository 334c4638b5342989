# Runs glmnet for the lasso suite. bench/contenders/lasso.py describes the protocol.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
place <- function(name) file.path(arguments[1], name)
read <- function(name, type = "double") readBin(place(name), type, file.size(place(name)) / 4)

y <- read("y")
l1s <- read("l1s")
x <- if (file.exists(place("rows"))) {
  starts <- read("starts", "integer")
  new("dgCMatrix", x = read("values"), i = read("rows", "integer"), p = starts,
      Dim = c(length(y), length(starts) - 1L))
} else {
  matrix(read("values"), length(y))
}
logistic <- arguments[2] == "logistic"
if (logistic) y <- factor(y)
glmnet.control(fdev = 0, devmax = 1)

cat("ready\n")
input <- file("stdin", "r")
while (length(line <- readLines(input, 1)) > 0) {
  invisible(gc())
  start <- Sys.time()
  fit <- glmnet(x, y, family = if (logistic) "binomial" else "gaussian", lambda = l1s,
                standardize = FALSE, thresh = as.numeric(line), maxit = 1e7,
                type.gaussian = if (arguments[4] == "covariance") "covariance" else "naive")
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  writeBin(as.vector(rbind(as.matrix(fit$beta), fit$a0)), place("result"))
  cat(seconds, "\n")
}
