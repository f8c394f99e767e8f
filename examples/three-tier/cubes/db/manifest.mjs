import { Manifest } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

export default Manifest({
  id: 'shop:db',
  name: 'PostgreSQL, with a database for the shop',
  secrets: ['DB_PASSWORD'],
  schema: z.object({ DB_PASSWORD: z.string().regex(/^[\w-]{8,}$/, 'use 8 or more letters, digits, - or _') }),
  dependencies: [['apt:install', { PACKAGES: 'postgresql' }]],
  after: [({ exec }) => exec('shop:restart', { UNIT: 'postgresql' }, { ifChanged: true })],
  outputs: { ADDRESS: 'hostname -I | cut -d " " -f 1' },
});
