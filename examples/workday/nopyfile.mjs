import { include } from '@bitsquare/nopy-cubes';

export default [
  include('./api'),
  include('./front', { as: 'web' }),
  { id: 'dev', name: 'Run the API and the site', dependencies: ['api:serve', 'web:serve'] },
  { id: 'default', name: 'Build and test', dependencies: ['web:build', 'api:test'] },
];
