import { Manifest } from '@bitsquare/nopy-cubes';

export default Manifest({ id: 'shop:verify', name: 'Wait for the application, and note its release as a good one' });
