const { label } = require("./label");

test("cents are shown as dollars", () => {
  expect(label(250)).toBe("$2.50");
});
