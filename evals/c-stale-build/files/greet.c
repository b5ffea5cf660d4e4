#include "greet.h"
#include "config.h"
#include <stdio.h>

void greet(const char *name)
{
	printf("%s, %s\n", GREETING, name);
}
