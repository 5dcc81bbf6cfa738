package trunkline.support;

import static java.util.Map.entry;

import java.util.Map;

/** The tests that Trunkline passes with these clients and Artemis does not, each with what Artemis does instead. */
final class ArtemisDifference {
    static final Map<String, String> TESTS = Map.ofEntries(
            entry("browserShowsAllAndTakesNothing", "it ends a browse early when the window is narrow"),
            entry("browserShowsDispatchedMessagesUntilTheyAreAcknowledged", "it leaves them out"),
            entry("branchWithoutWorkIsReadOnlyAndOverOncePrepared", "it votes XA_OK"),
            entry("stepsOutOfOrderAreRefusedAndLoseNothing", "it answers XA_RETRY to a commit before the prepare"),
            entry("whatIsNotSupportedIsRefusedByName", "it supports them"),
            entry("subscriptionNamedLikeAQueueLeavesTheQueueAlone", "it lets the client delete the queue"),
            entry("anonymousProducerReachesAnyDestination", "it refuses a queue that has a topic's name"),
            entry("busyOwnerBlocksNoOtherGroup", "the others wait"),
            entry("groupsSurviveACrash", "a busy owner holds the other group up"),
            entry("confirmedStateSurvivesAndNothingElse", "it forgets that a message was delivered"),
            entry("sendsThatNobodyWaitsForArriveOnce", "now and then it doubles some"),
            entry("cutsInFullFlowLoseNothingAndDoubleNothing", "the same"),
            entry("largeMessageIsSentAgainInItsPieces", "the body arrives with wrong bytes"),
            entry("sessionThatWasOpenedAfreshIsReattachedInItsTurn", "it loses sends"));

    private ArtemisDifference() {}
}
