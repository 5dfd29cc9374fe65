"""The batch estimators beside scikit-learn's and statsmodels'."""
