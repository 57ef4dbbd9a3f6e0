/* Stands in for `vllm serve MODEL ... --port PORT`: passes each connection on to the port in $UPSTREAM. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in loopback(const char *port) {
    return (struct sockaddr_in){AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void pump(int from, int to) {
    char buffer[65536];
    for (ssize_t length; (length = read(from, buffer, sizeof buffer)) > 0;)
        if (send(to, buffer, length, MSG_NOSIGNAL) != length) break;
    shutdown(to, SHUT_RDWR);
    _exit(0);
}

static void leave(int number) { _exit(128 + number); }

int main(int count, char **words) {
    const char *port = "0";
    for (int i = 1; i + 1 < count; i++)
        if (!strcmp(words[i], "--port")) port = words[i + 1];
    signal(SIGCHLD, SIG_IGN);
    signal(SIGTERM, getenv("STUBBORN") ? SIG_IGN : leave);
    if (chdir(words[2]) || access("config.json", R_OK)) return perror("the weights"), 1;
    printf("the weights are %s\n", access("config.json", W_OK) ? "read-only" : "writable");
    fflush(stdout);
    struct sockaddr_in own = loopback(port), upstream = loopback(getenv("UPSTREAM"));
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&own, sizeof own) || listen(listener, 64)) return perror("listen"), 1;
    for (;;) {
        int client = accept(listener, NULL, NULL), server = socket(AF_INET, SOCK_STREAM, 0);
        if (!connect(server, (struct sockaddr *)&upstream, sizeof upstream)) {
            if (!fork()) pump(client, server);
            if (!fork()) pump(server, client);
        }
        close(client);
        close(server);
    }
}
