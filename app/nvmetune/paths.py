"""What a user has come for. Each profile and each study belongs to one."""

DRIVE, NETWORK, MEMORY = "drive", "network", "memory"
PATHS = {
    DRIVE: "A drive in this machine",
    NETWORK: "A drive over the network",
    MEMORY: "A drive as extra memory",
}
