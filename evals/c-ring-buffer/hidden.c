#include "ring.h"
#include <assert.h>

int main(void)
{
	struct ring ring = {0};
	size_t written = 0, taken = 0;
	while (taken < 600) {
		unsigned char next[5];
		for (size_t i = 0; i < 5; i++)
			next[i] = (unsigned char)(written + i);
		size_t room = 8 - (written - taken), fits = room < 5 ? room : 5;
		assert(ring_write(&ring, next, 5) == fits);
		written += fits;
		for (int i = 0; i < 3; i++)
			assert(ring_read(&ring) == (int)(taken++ % 256));
	}
	while (taken < written)
		assert(ring_read(&ring) == (int)(taken++ % 256));
	assert(ring_read(&ring) == -1);
}
