import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'shop:proxy',
  name: 'Caddy in front of the web hosts',
  schema: z.object({ BACKENDS: z.array(z.string()), SITE: z.string().default(':80') }),
  dependencies: [['apt:install', { PACKAGES: 'caddy' }]],
  after: [({ exec }) => exec('shop:restart', { UNIT: 'caddy' }, { ifChanged: true })],
});
