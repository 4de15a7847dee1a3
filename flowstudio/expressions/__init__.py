"""The expression language: a side-effect-free subset of JavaScript, compiled to closures."""

from .analysis import (
    Reference,
    check_expression,
    check_template,
    format_path,
    references,
    rename_reference,
    values_seen,
)
from .conditions import (
    OPERATORS,
    OPERATORS_WITHOUT_VALUE,
    Comparison,
    Conditions,
    join_comparison,
    join_conditions,
    split_comparison,
    split_conditions,
)
from .errors import ExpressionError
from .evaluation import (
    Absent,
    compile_condition,
    compile_template,
    compile_text,
    compile_value,
    evaluate,
    to_text,
    values_equal,
)
from .highlighting import Span, highlight
from .library import FUNCTION_NAMES, METHOD_NAMES
from .literals import quote
from .values import Scope, truthy

__all__ = [
    "FUNCTION_NAMES",
    "METHOD_NAMES",
    "OPERATORS",
    "OPERATORS_WITHOUT_VALUE",
    "Absent",
    "Comparison",
    "Conditions",
    "ExpressionError",
    "Reference",
    "Scope",
    "Span",
    "check_expression",
    "check_template",
    "compile_condition",
    "compile_template",
    "compile_text",
    "compile_value",
    "evaluate",
    "format_path",
    "highlight",
    "join_comparison",
    "join_conditions",
    "quote",
    "references",
    "rename_reference",
    "split_comparison",
    "split_conditions",
    "to_text",
    "truthy",
    "values_equal",
    "values_seen",
]
