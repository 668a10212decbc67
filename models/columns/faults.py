"""Why a value could not be read.

Each cause has an entry of its own, far beyond every bound. So one check of the matrix finds the faults of every
format, and can still say what is wrong without quoting the value.
"""

NO_VALUE = 1.01e300
WORD = 1.02e300
TRUE_OR_FALSE = 1.03e300
NOT_A_NUMBER = 1.04e300
OTHER_UNIT = 1.05e300
BARE_PERCENTAGE = 1.06e300
AMBIGUOUS_MARK = 1.07e300
MISPLACED_MARK = 1.08e300
FAILED_FORMULA = 1.09e300
UNCALCULATED_FORMULA = 1.10e300
LOST_DIGITS = 1.11e300
DAY_OR_MONTH = 1.12e300

# Each finishes a sentence that begins as "Must be a number".
CAUSES = {
    NO_VALUE: "not a value of another type, such as a list.",
    WORD: "but this is other text.",
    TRUE_OR_FALSE: "not true or false.",
    NOT_A_NUMBER: "not NaN. In JSON, a blank is null.",
    OTHER_UNIT: "but this has a unit that training did not see.",
    BARE_PERCENTAGE: "but this is ambiguous: training saw percentages, so write 12% or 0.12, and not 12.",
    AMBIGUOUS_MARK: (
        "but this is ambiguous: its mark could separate thousands or decimals. Write it without thousands "
        "separators and with a decimal point, or name a file's decimal mark with --decimal."
    ),
    MISPLACED_MARK: "but its commas or points stand where neither thousands nor decimals would have them.",
    FAILED_FORMULA: "but this is the error of a spreadsheet's formula.",
    UNCALCULATED_FORMULA: (
        "but this is a formula with no stored value. Open the workbook in a spreadsheet, and save it again."
    ),
    LOST_DIGITS: "but a floating-point number this large has lost digits. Send it as text.",
    DAY_OR_MONTH: "but this has its day and month in an order that training did not see, which would be ambiguous.",
}
