"""Where tools/test.mk puts the programs that test/clients runs."""

from cluster import CHECKOUT

BUILD = CHECKOUT / "build/clients"
JAVA = [
    "java",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-cp",
    f"{BUILD}/apps.jar:{BUILD}/jars/*",
]
