#include "cli/command.h"
#include <stddef.h>

/* clang-format off */
const Command COMMANDS[] = {
    {COMMAND_PLAN, "plan", "[OPTION...]", NULL,
     "print the plan and its reasons; write nothing",
     "  tika-sizer plan\n"
     "  tika-sizer plan --cpus 8 --memory 4Gi --ocr --guard\n"
     "  tika-sizer plan --config tika-config.json --json\n"},
    {COMMAND_WRITE, "write", "--output-dir DIR [OPTION...]", NULL,
     "write the files that Tika starts from, once",
     "  tika-sizer write --output-dir /run/tika-sizer --config tika-config.json\n"
     "  tika-sizer write --output-dir /sizer --downward-dir /limits\n"},
    {COMMAND_WATCH, "watch", "--output-dir DIR [OPTION...]", NULL,
     "write the files, and keep them right as the limits change",
     "  tika-sizer watch --output-dir /run/tika-sizer --cgroup /sys/fs/cgroup/tika.slice\n"
     "  tika-sizer watch --output-dir /sizer --downward-dir /limits --pid auto --guard\n"},
    {COMMAND_EXEC, "exec", "[OPTION...] -- COMMAND...", "a command to run",
     "size Tika, leave the guard beside it, and become its command; the word exec may be left out",
     "  tika-sizer java -jar tika-server-standard.jar\n"
     "  tika-sizer exec --memory 2Gi -- java -jar tika-server-standard.jar -c my-config.json\n"},
    {COMMAND_READY, "ready", "--output-dir DIR", NULL,
     "exit 0 if a complete set of files is there, with any guard that it needs, and 1 if not",
     "  tika-sizer ready --output-dir /sizer\n"},
    {COMMAND_HEALTH, "health", "[OPTION...]", NULL,
     "exit 0 if ready would, Tika answers and a fork can start, and 1 if not",
     "  tika-sizer health\n"},
    {COMMAND_DRAIN, "drain", "[OPTION...]", NULL,
     "wait until Tika has no work in flight, as before it is stopped",
     "  tika-sizer drain --delay 5 --timeout 2m\n"},
    {COMMAND_STATUS, "status", "[OPTION...]", NULL,
     "show what Tika really uses, which forks have ended and why, and the limit that it needs",
     "  tika-sizer status\n"
     "  tika-sizer status --output-dir /sizer --json\n"},
    {COMMAND_METRICS, "metrics", "[OPTION...]", NULL,
     "print the status as Prometheus metrics, or serve them beside exec",
     "  tika-sizer metrics\n"
     "  tika-sizer metrics --output-dir /sizer --listen :9464\n"},
    {COMMAND_CHECK, "check", "[OPTION...]", NULL,
     "judge a config as Tika would run it unaided, or a running Tika",
     "  tika-sizer check --cpus 8 --memory 4Gi --config tika-config.json --tika-version 4.1.0-full\n"
     "  tika-sizer check --pid auto --tika-url http://localhost:9998\n"},
    {COMMAND_SUGGEST, "suggest", "--num-clients N --heap SIZE [OPTION...]", NULL,
     "print the smallest limits that give so many clients this heap each",
     "  tika-sizer suggest --num-clients 4 --heap 2Gi\n"
     "  tika-sizer suggest --num-clients 2 --heap 3Gi --ocr --json\n"},
    {COMMAND_INSTALL, "install", "DIR [-- COMMAND...]", "a directory",
     "copy this program into a directory, as an init container without a shell must, and then become COMMAND",
     "  tika-sizer-static install /sizer\n"},
    {COMMAND_COMPLETION, "completion", "bash|zsh", "bash or zsh",
     "print a shell completion script",
     "  source <(tika-sizer completion bash)\n"},
    {0},
};
/* clang-format on */
