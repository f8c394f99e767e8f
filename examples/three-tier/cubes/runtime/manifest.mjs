import { Manifest } from '@bitsquare/nopy-cubes';

export default Manifest({
  id: 'shop:runtime',
  name: 'What the application needs on a web host',
  dependencies: [['apt:install', { PACKAGES: 'curl python3-psycopg2' }]],
  outputs: { ADDRESS: 'echo "$(hostname -I | cut -d " " -f 1):8000"' },
});
