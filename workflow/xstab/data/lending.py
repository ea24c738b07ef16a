"""Lending Club's loans of 2007 to 2011, from the files of an R package."""

import numpy as np
import pandas as pd

from xstab.data.dataset import Dataset, labelled

NUMBERS = "loan_amnt term annual_inc dti delinq_2yrs inq_last_6mths open_acc pub_rec revol_bal revol_util total_acc mths_since_last_delinq"  # noqa: E501
CATEGORIES = ["home_ownership", "purpose", "verification_status"]
CLASSES = {"classes": {"default": True, "paid": False}, "names": ["paid", "default"]}


def lending(files: dict[str, str]) -> Dataset:
    """Positive is a loan that was charged off. Only what was known on application is a feature.

    The grade, the rate and the instalment are left out, since they hold the lender's own score.
    """
    table = pd.concat([_year(files[name]) for name in sorted(files)], ignore_index=True)
    table = table.sort_values("issue_d", kind="stable", ignore_index=True)
    labels = table.pop("default")
    return Dataset(labelled(table, labels), list(table.columns.drop("issue_d")), label=CLASSES)


def _year(path: str) -> pd.DataFrame:
    import rdata

    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": lambda days, _: days}
    (loans,) = rdata.read_rda(path, default_encoding="utf8", constructor_dict=constructors).values()
    loans = loans.rename(columns=str)
    employed = loans["emp_length"].replace("< 1 year", "0").str.extract(r"(\d+)", expand=False)
    numbers = loans[NUMBERS.split()].assign(emp_length=employed).apply(pd.to_numeric)
    return (
        numbers.astype("Float64")
        .astype(np.float64)
        .assign(credit_years=((loans["issue_d"] - loans["earliest_cr_line"]) / 365.25).round(1))
        .join(loans[CATEGORIES].astype("str"))
        .assign(issue_d=pd.to_datetime(loans["issue_d"], unit="D"))
        .assign(default=loans["loan_status"].str.contains("Charged Off").astype(bool))
    )
