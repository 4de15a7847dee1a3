"""JavaScript's numbers on Python's int and float: printing, and reading from trimmed text."""

import math
import re

NAN = math.nan
INFINITY = math.inf
MAX_SAFE = 2**53 - 1
WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_DECIMAL = re.compile(r"[+-]?(?:Infinity|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)")
_PREFIXED = re.compile(r"0(?:[xX][0-9a-fA-F]++|[oO][0-7]++|[bB][01]++)")


def double(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return INFINITY if number > 0 else -INFINITY


def narrow(number: float) -> float:
    """A double as an int where that loses nothing, which keeps later steps on their fast paths."""
    if number.is_integer() and -MAX_SAFE <= number <= MAX_SAFE and (number or math.copysign(1, number) > 0):
        return int(number)
    return number


def exact_integer(digits: str) -> float:
    """Decimal digits with none lost, up to the size at which a double is Infinity."""
    rounded = float(digits)
    return int(digits) if rounded and len(digits) < 400 and math.isfinite(rounded) else narrow(rounded)


def prints_as(first: float, second: float) -> bool:
    """Whether an integer and a double beyond 2^53 have the same digits, as 2 ** 64 and
    18446744073709552000 do. They count as equal, or a number would differ from its own printed form."""
    return abs(first) > MAX_SAFE and print_number(first) == print_number(second)


def read_number(text: str) -> float:
    if _DECIMAL.fullmatch(text):
        return narrow(float(text))
    if _PREFIXED.fullmatch(text):
        return narrow(double(int(text, 0)))
    return NAN if text else 0


def read_leading_float(text: str) -> float:
    found = _DECIMAL.match(text)
    return narrow(float(found[0])) if found else NAN


def read_leading_integer(text: str, radix: int) -> float:
    sign = -1.0 if text.startswith("-") else 1.0
    if text.startswith(("-", "+")):
        text = text[1:]
    if radix in (0, 16) and text.startswith(("0x", "0X")):
        text, radix = text[2:], 16
    radix = radix or 10
    if not 2 <= radix <= 36:
        return NAN
    found = re.match(f"[{_DIGITS[:radix]}]+", text, re.ASCII | re.IGNORECASE)
    if not found:
        return NAN
    # 1,100 digits are Infinity in any radix, and int() refuses very long text.
    return narrow(sign * double(int(found[0].lstrip("0")[:1100] or "0", radix)))


def print_number(number: float) -> str:
    if isinstance(number, int):
        return int.__repr__(number) if number.bit_length() < 14_000 else print_number(double(number))
    text = float.__repr__(number)
    if "e" not in text:
        if text.endswith(".0"):
            return text[:-2] if number else "0"
        return text.replace("inf", "Infinity").replace("nan", "NaN")
    mantissa, _, power = text.partition("e")
    exponent = int(power)
    if not -7 < exponent < 21:
        return f"{mantissa}e{exponent:+d}"
    sign = "-" if number < 0 else ""
    digits = mantissa.lstrip("-").replace(".", "")
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{digits}"
    return sign + digits.ljust(exponent + 1, "0")


def print_fixed(number: float, places: int) -> str:
    if not abs(number) < 1e21:
        return print_number(number)
    # Exact ties round away from zero, where Python's formatting would round to even.
    numerator, denominator = abs(number).as_integer_ratio()
    digits = str((2 * numerator * 10**places + denominator) // (2 * denominator)).rjust(places + 1, "0")
    sign = "-" if number < 0 else ""
    return f"{sign}{digits[:-places]}.{digits[-places:]}" if places else sign + digits


def print_in_radix(number: float, radix: int) -> str:
    if radix == 10 or not math.isfinite(double(number)):
        return print_number(number)
    size = abs(number)
    whole = int(size)
    fraction = size - whole
    # Digits are written until they identify the double: until what is left is under half its spacing.
    spacing = max(math.ulp(size) / 2, math.ulp(0))
    scaled, places = whole, 0
    while fraction >= spacing:
        fraction *= radix
        spacing *= radix
        digit = int(fraction)
        fraction -= digit
        scaled, places = scaled * radix + digit, places + 1
        if (fraction > 0.5 or (fraction == 0.5 and digit % 2)) and fraction + spacing > 1:
            scaled += 1
            break
    digits = ""
    while scaled or len(digits) <= places:
        scaled, digit = divmod(scaled, radix)
        digits = _DIGITS[digit] + digits
    if places:
        digits = f"{digits[:-places]}.{digits[-places:]}".rstrip("0").rstrip(".")
    return "-" + digits if number < 0 else digits
