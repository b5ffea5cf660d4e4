/* cc test.c ring.c -o test && ./test */
#include "ring.h"
#include <assert.h>

int main(void)
{
	struct ring ring = {0};
	assert(ring_write(&ring, (const unsigned char *)"abcde", 5) == 5);
	assert(ring_write(&ring, (const unsigned char *)"fghij", 5) == 3);
	assert(ring_read(&ring) == 'a');
}
