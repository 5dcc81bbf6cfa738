package trunkline.support;

import java.util.Map;

/** The tests that Trunkline passes with these clients and Artemis does not, each with what Artemis does instead. */
final class ArtemisDifference {
    static final Map<String, String> TESTS = Map.of(
            "browserShowsAllAndTakesNothing", "it ends a browse early when the window is narrow",
            "browserShowsDispatchedMessagesUntilTheyAreAcknowledged", "it leaves them out",
            "branchWithoutWorkIsReadOnlyAndOverOncePrepared", "it votes XA_OK",
            "stepsOutOfOrderAreRefusedAndLoseNothing", "it answers XA_RETRY to a commit before the prepare",
            "whatIsNotSupportedIsRefusedByName", "it supports them",
            "subscriptionNamedLikeAQueueLeavesTheQueueAlone", "it lets the client delete the queue");

    private ArtemisDifference() {}
}
