import { output } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

const login = { secrets: ['DB_PASSWORD'], schema: z.object({ DB_PASSWORD: z.string() }) };

/** @param {{ DB_PASSWORD: string }} vars */
const app = ({ DB_PASSWORD }) => ({
  APP: 'shop',
  SOURCE: 'dist/shop.tar.gz',
  COMMAND: 'exec python3 shop.py',
  HEALTH_URL: '/health',
  ENV: { PGHOST: output('db:postgres:database.ADDRESS'), PGUSER: 'shop' },
  SECRET_ENV: { PGPASSWORD: DB_PASSWORD },
});

/** @type {(host: string, DRAINED: boolean) => { BACKEND: unknown, DRAINED: boolean }} */
const backend = (host, DRAINED) => ({ BACKEND: output('runtime.ADDRESS', { on: host }), DRAINED });

/** @type {import('@bitsquare/nopy-cubes').Task[]} */
export default [
  { id: 'build', sources: ['app'], generates: ['dist/*'], run: 'mkdir -p dist; tar -czf dist/shop.tar.gz -C app .' },
  {
    id: 'runtime',
    remote: true,
    dependencies: [['apt:install', { PACKAGES: 'python3-psycopg2' }]],
    outputs: { ADDRESS: 'echo "$(hostname -I | cut -d " " -f 1):8000"' },
  },
  { id: 'migrate', remote: true, sudo: true, run: '/opt/shop/run python3 migrate.py' },
  // The turn of one web host.
  {
    id: 'roll',
    ...login,
    before: [({ exec, host }) => exec('caddy:drain', backend(host, true), { on: 'lb' })],
    after: [
      ({ exec, host }, vars) => {
        exec('app:release', app(vars));
        exec('caddy:drain', backend(host, false), { on: 'lb' });
      },
    ],
    onFailure: [
      ({ exec, host }) => {
        exec('app:rollback', { APP: 'shop' });
        exec('caddy:drain', backend(host, false), { on: 'lb' });
      },
    ],
  },
  {
    id: 'shop',
    ...login,
    dependencies: (vars) => [
      'build',
      ['db:postgres', { NETWORKS: 'samenet' }, { on: 'db' }],
      ['db:postgres:database', { DATABASE: 'shop' }, { on: 'db' }],
      ['runtime', {}, { on: 'web' }],
      ['app:release', { ...app(vars), ACTIVATE: false }, { on: 'web' }],
      ['migrate', {}, { on: 'web[0]' }],
      ['roll', {}, { on: 'web', parallel: 1 }],
      ['caddy:proxy', { BACKENDS: output('runtime.ADDRESS'), HEALTH_PATH: '/health' }, { on: 'lb' }],
    ],
  },
];
