import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';

export default defineConfig([
  globalIgnores(['.tools', 'dist']),
  js.configs.recommended,
  {
    // What nopy's engine adds to the language.
    languageOptions: { globals: { console: 'readonly', process: 'readonly', URL: 'readonly', atob: 'readonly' } },
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error', 'no-throw-literal': 'error' },
  },
  { files: ['js/modules/**/*.js'], languageOptions: { sourceType: 'commonjs' } },
]);
