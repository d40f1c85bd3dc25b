exports.label = function (cents) {
  if (cents === 0) return "free";
  return `$${(cents / 100).toFixed(2)}`;
};
