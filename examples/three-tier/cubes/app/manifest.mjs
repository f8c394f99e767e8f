import { Manifest, output } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

/** @param {string} host */
const backend = (host) => ({ BACKEND: output('shop:runtime.ADDRESS', { on: host }) });

export default Manifest({
  id: 'shop:app',
  name: 'Release the application, while the proxy sends its visitors to the other hosts',
  secrets: ['DB_PASSWORD'],
  schema: z.object({ RELEASE: z.string(), DB_HOST: z.string(), DB_PASSWORD: z.string() }),
  before: [({ exec, host }) => exec('shop:drain', backend(host), { on: 'lb' })],
  after: [
    ({ exec, host }) => {
      exec('shop:restart', { UNIT: 'shop' }, { ifChanged: true });
      exec('shop:verify');
      exec('shop:enable', backend(host), { on: 'lb' });
    },
  ],
  onFailure: [
    ({ exec, host }) => {
      exec('shop:rollback');
      exec('shop:verify');
      exec('shop:enable', backend(host), { on: 'lb' });
    },
  ],
});
