import { Manifest } from '@bitsquare/nopy-cubes';

export default Manifest({ id: 'shop:migrate', name: 'Apply the migrations that are new' });
