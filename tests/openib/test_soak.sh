# shellcheck shell=bash
# verbs
source "$PINION_SOURCE/tests/soak/lib.sh"

test_random_traffic_outlasts_churn_and_kills() {
    built_with VERBS || skip "this build has no verbs"
    soak --mca btl openib,self # of prog_soak
}
