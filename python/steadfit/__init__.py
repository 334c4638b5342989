"""Regularised linear models, fitted fast, and how far to trust them."""

from steadfit import _native
from steadfit._cautions import Caution
from steadfit._classifier import Classifier
from steadfit._functions import audit, load, plan
from steadfit._regressor import Regressor
from steadfit._report import Report

__all__ = ["Caution", "Classifier", "Regressor", "Report", "audit", "load", "plan"]
__version__ = _native.version()
