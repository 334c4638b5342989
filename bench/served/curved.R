# Runs mgcv's bam for the suite `curves`. curved.py describes the protocol; there is no time limit.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
family <- if (arguments[2] == "logistic") binomial() else gaussian()
read <- function(folder, name) read.csv(file.path(folder, name), na.strings = "")

# A gap becomes the mean with an indicator, or a level. A new level becomes the commonest.
encode <- function(rows, train) {
  for (name in setdiff(names(train), "y")) {
    known <- train[[name]]
    cells <- rows[[name]]
    if (is.numeric(known)) {
      if (anyNA(known)) rows[[paste0(name, ".missing")]] <- as.numeric(is.na(cells))
      rows[[name]] <- replace(cells, is.na(cells), mean(known, na.rm = TRUE))
    } else {
      counts <- table(paste(known))
      cells <- replace(paste(cells), !paste(cells) %in% names(counts), names(which.max(counts)))
      rows[[name]] <- factor(cells, names(counts))
    }
  }
  rows
}

# Cubic regression splines are its quickest, and many levels need a penalty.
term <- function(name, cells) {
  values <- length(unique(cells))
  if (is.factor(cells) && values > 10) return(sprintf("s(%s, bs = 're')", name))
  if (is.factor(cells) || values < 4) return(name)
  sprintf("s(%s, bs = 'cr', k = %d)", name, min(10, values))
}

for (folder in arguments[-(1:3)]) {
  start <- proc.time()
  train <- read(folder, "train.csv")
  rows <- encode(train, train)
  x <- rows[names(rows) != "y"]
  model <- bam(reformulate(mapply(term, names(x), x), "y"), family, rows, discrete = TRUE)
  seconds <- sum((proc.time() - start)[1:2])
  test <- encode(read(folder, "test.csv"), train)
  writeBin(as.vector(predict(model, test, type = "response")), file.path(folder, "predictions"))
  cat(seconds, "\n")
}
