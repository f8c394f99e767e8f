import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { textOrEmpty } from 'nopy:cubekit';

// A value may hold spaces and commas too, so a setting ends only where the next name begins.
// sysctl_file.py splits them in the same way.
const BEFORE_NAME = /[\s,]+(?=[a-z]\w*\.[\w./-]+ *=)/;
const SETTING = /^[a-z]\w*(\.[\w-]+(\/[\w-]+)*)+ *=[\t -<>-~]*[!-<>-~]$/;

/** @param {string} value */
const areSettings = (value) =>
  value
    .trim()
    .split(BEFORE_NAME)
    .every((setting) => SETTING.test(setting));

export default Manifest({
  id: 'admin:sysctl',
  name: 'Set kernel parameters',
  schema: z.object({
    SETTINGS: textOrEmpty(areSettings, 'settings such as "vm.swappiness=10 net.core.somaxconn=4096"')
      .default('')
      .describe('Kernel parameters as NAME=VALUE, separated by spaces, commas or lines'),
  }),
});
