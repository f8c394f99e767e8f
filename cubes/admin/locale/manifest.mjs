import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';
import { text, textOrEmpty } from 'nopy:cubekit';

export default Manifest({
  id: 'admin:locale',
  name: 'Set the locale and the keyboard',
  schema: z.object({
    LOCALE: text(/^(C|[a-z]{2,3}(_[A-Z]{2})?)(\.[\w-]+)?(@\w+)?$/, 'a locale such as en_GB.UTF-8')
      .default('en_US.UTF-8')
      .describe('The system locale'),
    LAYOUT: text(/^\w+(,\w+)*$/, 'layouts such as de or us,ru')
      .default('us')
      .describe('Keyboard layout; several are separated by commas'),
    MODEL: textOrEmpty(/^[\w-]+$/, 'a model such as pc105')
      .default('pc105')
      .describe('Keyboard model'),
    VARIANT: textOrEmpty(/^[\w,-]+$/, 'a variant such as nodeadkeys')
      .default('')
      .describe('Variant of the layout'),
    OPTIONS: textOrEmpty(/^[\w,:+-]+$/, 'options such as ctrl:nocaps')
      .default('')
      .describe('Keyboard options, separated by commas'),
  }),
});
