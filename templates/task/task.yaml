# Everything here is optional.
# programs: [python3]          # found before a campaign starts; their versions go into receipts
# limits: {turns: 50, wall_s: 1800}
# network: true
# mounts: {/data: mounts/data} # read-only
