// Numbers for people. They are always written the English way, which is how the server reads what is typed.

const MINUS = "\u2212";
const MOST_DECIMALS = 8;
const CURRENCY_SIGN = /^[A-Z]{0,2}\p{Sc}$/u;

/** To four significant digits, but with all the digits before the point. */
export function rounded(number) {
  const size = Math.abs(number);
  if (size !== 0 && size < 1e-6) {
    return number.toExponential(2).replace("-", MINUS);
  }
  return written(number, size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

/** Down to the second digit of `doubt`, since further ones would be noise. */
export function roundedBy(number, doubt) {
  const decimals = 1 - Math.floor(Math.log10(doubt));
  if (!(decimals <= MOST_DECIMALS)) {
    return rounded(number);
  }
  if (decimals < 0) {
    const step = 10 ** -decimals;
    return written(Math.round(number / step) * step, { maximumFractionDigits: 0 });
  }
  return written(number, { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** It never rounds to certainty. */
export function chance(probability) {
  if (probability < 0.001) {
    return "<0.1%";
  }
  if (probability > 0.999) {
    return ">99.9%";
  }
  const isNearAnEnd = probability < 0.1 || probability > 0.99;
  return written(probability, { style: "percent", maximumFractionDigits: isNearAnEnd ? 1 : 0 });
}

/** An amount of a model's target, in its unit. */
export function amount(model, number, doubt = 0) {
  if (model.target_percent) {
    return `${roundedBy(100 * number, 100 * doubt)}%`;
  }
  const text = roundedBy(number, doubt);
  if (CURRENCY_SIGN.test(model.target_unit)) {
    return text.replace(/(?=\d)/, () => model.target_unit);
  }
  return text;
}

/** The target's unit, unless `amount` has written it already. */
export function unitAfter(model) {
  return model.target_percent || CURRENCY_SIGN.test(model.target_unit) ? "" : model.target_unit;
}

export function counted(count, thing) {
  return `${written(count, {})} ${thing}${count === 1 ? "" : "s"}`;
}

function written(number, options) {
  return number.toLocaleString("en", { signDisplay: "negative", ...options }).replace("-", MINUS);
}
