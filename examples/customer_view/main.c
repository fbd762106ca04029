#include "customer_view.h"
#include <leat/main.h>

int main(int argc, char **argv)
{
    return leat_main(customer_view_topology(), argc, argv, NULL);
}
