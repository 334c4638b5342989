# Prints glmnet's weights for each of its lines in docs/migrating.md.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
table <- as.matrix(read.csv(arguments[1]))
family <- arguments[2]
l1 <- as.numeric(arguments[3])
l2 <- as.numeric(arguments[4])
factors <- as.numeric(strsplit(arguments[5], ",")[[1]])
y <- table[, 1]
if (family == "gaussian") l2 <- l2 * sqrt(mean((y - mean(y))^2))
if (family == "Gamma") family <- Gamma(link = "log")
glmnet.control(epsnr = 1e-14, mxitnr = 200)
fit <- glmnet(table[, -1], y, family = family, lambda = (l1 + l2) * mean(factors),
              alpha = l1 / (l1 + l2), penalty.factor = factors, thresh = 1e-16, maxit = 1e7)
cat(sprintf("%.17g", unlist(lapply(c(fit$beta), as.vector))))
