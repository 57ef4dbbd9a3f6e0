mounts: {/data: /home/alice/data}
