// A comparison's result, in words that agree with its numbers.
const [DOUBTFUL_FROM, DOUBTFUL_TO] = [0.2, 0.8];

export function headline({ verdict, probability }) {
  if (verdict === "unsure") return "Unsure";
  if (verdict === "different") return probability > DOUBTFUL_FROM ? "Probably different people" : "Different people";
  if (probability <= 0.5) return "Passes a low threshold";
  return probability < DOUBTFUL_TO ? "Probably the same person" : "Same person";
}

// The probability and the threshold, with as many digits as it takes to tell the two apart.
export function figures({ probability, threshold }) {
  const digits = [3, 4, 5].find((count) => probability.toFixed(count) !== threshold.toFixed(count)) ?? 6;
  const [shown, limit] = [probability, threshold].map((each) => Number(each.toFixed(digits)));
  const step = 10 ** -digits;
  const extreme = { 0: `less than ${step.toFixed(digits)}`, 1: `more than ${(1 - step).toFixed(digits)}` };
  return [extreme[shown] ?? String(shown), String(limit)];
}

export function grounds(result) {
  const [probability, threshold] = figures(result);
  const side = result.same ? "above" : "not above";
  return `The probability of one person is ${probability}, which is ${side} the threshold of ${threshold}.`;
}
