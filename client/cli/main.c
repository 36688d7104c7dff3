#include "client/cli/command.h"
#include "client/cli/output.h"
#include "src/base/memory.h"

int main(int argc, char **argv)
{
    memory_keep_large_blocks();
    output_begin();
    return output_end(command_main(argc, argv));
}
