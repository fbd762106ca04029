#include "visits.h"
#include <leat/main.h>

int main(int argc, char **argv)
{
    return leat_main(visits_topology(), argc, argv, NULL);
}
