import { output } from '@bitsquare/nopy-cubes';
import { z } from 'zod';

const shop = { APP: 'shop', APP_HOSTS: 'web', PROXY_HOSTS: 'lb' };

const user = z.object({ DB_USER: z.string().describe('Role with which the shop logs in: shop_a or shop_b') });
const login = { secrets: ['DB_USER_PASSWORD'], schema: user.extend({ DB_USER_PASSWORD: z.string() }) };
const asPostgres = { remote: true, sudo: 'postgres', dir: '/' };

/** @type {import('@bitsquare/nopy-cubes').Task[]} */
export default [
  {
    id: 'shop',
    name: 'Build the shop, set up its database, and release it',
    ...login,
    dependencies: ({ DB_USER, DB_USER_PASSWORD }) => [
      'build',
      ['db:postgres', { NETWORKS: 'samenet' }, { on: 'db' }],
      ['db:postgres:database', { DATABASE: 'shop' }, { on: 'db' }],
      ['_add-login', {}, { on: 'db' }],
      ['apt:install', { PACKAGES: 'python3-psycopg2' }, { on: 'web' }],
      ['app:roll', {
        ...shop,
        SOURCE: 'dist/shop.tar.gz',
        COMMAND: 'exec python3 shop.py',
        PROCESSES: { worker: 'exec python3 worker.py' },
        MIGRATE: 'python3 migrate.py',
        HEALTH_URL: '/health',
        ENV: { PGHOST: output('db:postgres:database.ADDRESS'), PGDATABASE: 'shop' },
        // A rollback keeps the secrets that are in use, so the role stays with its password.
        SECRET_ENV: { PGUSER: DB_USER, PGPASSWORD: DB_USER_PASSWORD },
      }],
    ],
  },
  {
    id: 'rollback',
    name: 'Go back to the release with the label TO',
    schema: z.object({ TO: z.string().min(1) }),
    dependencies: ({ TO }) => [['app:roll', { ...shop, TO }]],
  },
  { id: 'build', sources: ['app'], generates: ['dist/*'], run: 'mkdir -p dist; tar -czf dist/shop.tar.gz -C app .' },
  // Both roles act as the database's owner, so either can use what the other has made.
  {
    id: '_add-login',
    ...login,
    ...asPostgres,
    unless: 'PGPASSWORD=$DB_USER_PASSWORD psql -Xw -h 127.0.0.1 -U "$DB_USER" -c "" shop',
    run: `psql -Xq -v ON_ERROR_STOP=1 -v user="$DB_USER" <<'END'
      \\set password \`printenv DB_USER_PASSWORD\`
      select format('create role %I in role shop', :'user') where not exists (select from pg_roles where rolname = :'user') \\gexec
      alter role :"user" set role shop;
      alter role :"user" login password :'password';\nEND`,
  },
  {
    id: 'bar-login',
    name: 'Bar the role OLD_USER, once the shop uses the other',
    ...asPostgres,
    schema: z.object({ OLD_USER: z.string() }),
    run: `psql -Xq -v ON_ERROR_STOP=1 -v user="$OLD_USER" <<< 'alter role :"user" nologin password null'`,
  },
];
