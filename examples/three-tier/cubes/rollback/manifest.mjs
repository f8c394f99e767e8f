import { Manifest } from '@bitsquare/nopy-cubes';

export default Manifest({ id: 'shop:rollback', name: 'Go back to the last good release' });
