# shellcheck shell=bash
source "$PINION_SOURCE/tests/soak/lib.sh"

test_random_traffic_outlasts_churn_and_kills() {
    soak --mca btl sm,self # of prog_soak
}
