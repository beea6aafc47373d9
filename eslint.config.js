import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "bench/peers/target/"] },
  js.configs.recommended,
  { files: ["graph-server/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
