/* Stands in for adb and rish: hands its arguments to the test's phone, and gives back the answer.
   That is a status byte, then the output. In C because the chaos test starts it thousands of times. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(int count, char **arguments) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, getenv("PHONE"), sizeof address.sun_path - 1);
    int phone = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(phone, (struct sockaddr *)&address, sizeof address)) return 99;
    int is_rish = !strcmp(strrchr(arguments[0], '/'), "/rish");
    if (is_rish && !getenv("RISH_APPLICATION_ID")) return 99;
    /* Shizuku as root would run the command with Termux's PATH. */
    const char *keeps_path = getenv("RISH_PRESERVE_ENV");
    if (is_rish && (!keeps_path || strcmp(keeps_path, "0"))) return 99;
    for (int index = 0; index < count; index++)
        if (write(phone, arguments[index], strlen(arguments[index]) + 1) < 0) return 99;
    shutdown(phone, SHUT_WR);

    unsigned char status, chunk[512];
    if (read(phone, &status, 1) != 1) return 99;
    /* rish scatters its output over both streams. */
    for (ssize_t length, turn = 0; (length = read(phone, chunk, sizeof chunk)) > 0; turn++)
        if (write(is_rish && turn % 2 ? 2 : 1, chunk, length) < 0) return 99;
    return status;
}
