//! The habits of real agents, one table for each. `script.rs` explains the notation.

mod script;

use postern_protocol::TaskState;

use self::script::{LEGACY, POLLED, STREAMS, after_question, first_turn};
use super::{FollowingTerms, Start};

macro_rules! habits {
    ($($name:ident: $follow:ident($($argument:expr),*) $table:literal)*) => {$(
        #[test]
        fn $name() {
            $follow($($argument,)* $table);
        }
    )*};
}

const WAITING: Start = Start::Stored(TaskState::InputRequired);

// Answers.
habits! {
    chunks_and_a_final_status: first_turn(STREAMS) "
        0 task working               | working                   | read 30
        1 chunk a                    | chunk a                   | read 31
        1 status failed task=another |                           | read 31
        2 status completed           | completed                 |"

    a_message_in_place_of_a_task: first_turn(POLLED) "
        0 message hi |            | read 3
        0 end        | message hi |"

    a_message_that_opens_a_longer_stream: first_turn(STREAMS) "
        0 message on_it task=t |                              | read 3
        1 chunk a              | working says=on_it, chunk a  | read 31
        1 status completed     | completed history=on_it      |"

    a_message_that_closes_the_stream_of_a_task_left_working: first_turn(LEGACY) "
        0 task working  | working                      | read 30
        0 message 42    | working says=42              | read 30
        0 end           |                              | get 0.1
        1 shown working | working                      | get 1.13
        4 shown working | completed says=42 history=42 |"

    a_task_that_moves_on_after_such_a_message: first_turn(LEGACY) "
        0 task working        | working         | read 30
        0 message 42          | working says=42 | read 30
        0 end                 |                 | get 0.1
        1 shown working       | working         | get 1.13
        2 shown working out=a | working out=a   | get 2.25
        8 shown working out=a | working out=a   | get 9"

    message_chunks_under_one_id_and_then_the_task: first_turn(LEGACY) "
        0 status working                          | working                                     | read 30
        0 message high id=m                       | working says=high                           | read 30
        0 message thinking id=other               | working says=thinking                       | read 30
        0 message _ti id=m                        | whole high_ti                               | read 30
        0 message de id=m                         | chunk de                                    | read 30
        1 status completed                        |                                             | read 2
        1 task completed history=high_tide id=m   | completed out=high_tide history=high_tide   |"

    message_chunks_and_no_task_at_all: first_turn(LEGACY) "
        0 message a id=m  |                                  | read 3
        0 message ab id=m | working says=a, working says=ab  | read 30
        0 message c id=m  | whole aabc                       | read 30
        0 end             | completed out=aabc history=aabc  |"

    a_message_that_is_restated_under_one_id: first_turn(LEGACY) "
        0 status working   | working                        | read 30
        0 message a id=m   | working says=a                 | read 30
        0 message ab id=m  | working says=ab                | read 30
        0 message abc id=m | working says=abc               | read 30
        0 message abc id=m | working says=abc               | read 30
        0 status completed |                                | read 1
        0 end              |                                | get 0
        0 shown -32601     | completed says=abc history=abc |"

    an_answer_that_is_only_in_the_history: first_turn(STREAMS) "
        0 task working                        | working                                   | read 30
        0 status completed                    |                                           | read 1
        1 silence                             |                                           | get 1
        1 shown completed history=hm,answer   | completed says=answer history=hm,answer   |"

    an_answer_that_is_only_in_the_progress: first_turn(STREAMS) "
        0 status working says=answer | working says=answer                  | read 30
        0 status completed           |                                      | read 1
        0 end                        |                                      | get 0
        0 shown completed            | completed says=answer history=answer |"

    an_answer_that_is_only_in_pieces_of_progress: first_turn(STREAMS) "
        0 status working says=High_ | working says=High_                         | read 30
        0 status working says=ti    | working says=ti                            | read 30
        0 status working says=de    | working says=de                            | read 30
        0 status completed          |                                            | read 1
        0 end                       |                                            | get 0
        0 shown -32601              | completed says=High_tide history=High_tide |"

    the_same_in_the_history: first_turn(POLLED) "
        0 task completed history=High,_ti,de | completed says=High_tide history=High_tide |"

    an_answer_in_the_progress_and_a_word_at_the_end: first_turn(STREAMS) "
        0 status working says=High_tide | working says=High_tide                | read 30
        0 status completed says=Done    | completed says=Done history=High_tide |"

    message_chunks_that_close_with_their_whole_text: first_turn(LEGACY) "
        0 status working         | working           | read 30
        0 message high id=m      | working says=high | read 30
        0 message _tide id=m     | whole high_tide   | read 30
        0 message high_tide id=m |                   | read 30"

    an_artifact_after_the_final_status: first_turn(STREAMS) "
        0 status completed |           | read 1
        0 whole a          | whole a   | read 1
        0 end              | completed |"
}

// Progress.
habits! {
    progress_that_leads_nowhere_is_not_history: first_turn(STREAMS) "
        0 status working says=thinking | working says=thinking | read 30
        0 whole answer                 | whole answer          | read 30
        0 status completed             | completed             |"

    pieces_of_the_answer_are_each_stored_and_are_history_once: first_turn(STREAMS) "
        0 status working says=ha  | working says=ha           | read 30
        0 status working says=ha  | working says=ha           | read 30
        0 status working says=ha! | working says=ha!          | read 30
        0 whole hahaha!           | whole hahaha!             | read 30
        0 status completed        | completed history=hahaha! |"

    statuses_that_repeat_the_text_so_far_are_thinned_out: first_turn(STREAMS) "
        0    status working says=LONGa     | working says=LONGa                  | read 30
        0.02 status working says=LONGab    |                                     | read 0.1
        0.04 status working says=LONGabc   |                                     | read 0.1
        0.1  silence                       | working says=LONGabc                | read 30.04
        0.2  status working says=LONGabcd  | working says=LONGabcd               | read 30.2
        0.22 status working says=LONGabcde |                                     | read 0.3
        0.24 status working says=tool      | working says=LONGabcde, working says=tool | read 30.24"

    long_pieces_are_not: first_turn(STREAMS) "
        0 status working says=LONGa | working says=LONGa | read 30
        0 status working says=LONGb |                    | read 0.1
        0 status working says=LONGc | working says=LONGb | read 0.1
        0 end broken                | working says=LONGc; lost contact | subscribe 0.1"

    nor_are_long_pieces_that_are_alike: first_turn(STREAMS) "
        0 status working says=8LONG  | working says=8LONG | read 30
        0 status working says=9LONG  |                    | read 0.1
        0 status working says=10LONG | working says=9LONG | read 0.1"

    an_artifact_that_is_restated_is_thinned_out_and_ends_whole: first_turn(STREAMS) "
        0 whole LONGa      | whole LONGa              | read 30
        0 whole LONGab     |                          | read 0.1
        0 whole LONGabc    |                          | read 0.1
        0 status completed | whole LONGabc, completed |"

    a_history_that_holds_each_restatement: first_turn(POLLED) "
        0 task completed out=a history=hm,t,tide,LONG,LONGa | completed out=a history=hm,LONGa |"
}

// Failures.
habits! {
    a_reason_that_follows_the_failure: first_turn(STREAMS) "
        0 task working  | working          | read 30
        0 status failed |                  | read 1
        0 end -32603    | failed says=oops |"

    a_reason_that_is_only_in_the_task: first_turn(STREAMS) "
        0 status failed says=_  |                 | read 1
        0 end                   |                 | get 0
        0 shown failed says=why | failed says=why |"

    an_error_and_a_task_that_has_failed: first_turn(STREAMS) "
        0 task working | working          | read 30
        0 end -32603   | lost contact     | get 0.1
        0 shown failed | failed says=oops |"

    an_error_and_a_task_left_working: first_turn(LEGACY) "
        0  task working  | working          | read 30
        0  end -32603    | lost contact     | get 0.1
        1  shown working | working          | get 1.13
        11 shown working | failed says=oops |"

    the_same_where_a_failed_task_would_say_so: first_turn(STREAMS) "
        0   task working  | working          | read 30
        0   end -32603    | lost contact     | get 0.1
        1   shown working | working          | get 1.13
        16  shown working | working          | get 18
        121 shown working | failed says=oops |"

    an_error_and_a_task_that_cannot_be_read: first_turn(LEGACY) "
        0 task working | working          | read 30
        0 end -32603   | lost contact     | get 0.1
        0 shown -32001 | failed says=oops |"

    garbage_in_the_stream: first_turn(STREAMS) "
        0 task working | working     | read 30
        0 end garbled  | never shown |"
}

// Healing.
habits! {
    a_subscriptions_ending_is_checked_against_the_task: first_turn(STREAMS) "
        0 chunk a                 | chunk a           | read 30
        0 end broken              | lost contact      | subscribe 0.1
        1 task working out=ab     | working out=ab    | read 31
        1 chunk b                 | chunk b           | read 31
        1 status completed        |                   | get 1
        1 shown completed out=ab  | completed out=ab  |"

    a_subscription_without_a_snapshot_is_not_used_again: first_turn(STREAMS) "
        0 task working  | working | read 30
        0 end           |         | subscribe 0.1
        1 chunk twice   |         | get 1
        1 chunk twice   |         | get 1
        8 shown working | working | get 9"

    a_stream_that_is_stuck: first_turn(STREAMS) "
        0  task working          | working         | read 30
        30 silence               |                 | get 30
        30 shown working         |                 | read 60
        60 silence               |                 | get 60
        60 shown completed out=a |                 | read 61
        61 silence               |                 | get 61
        61 shown completed out=a | completed out=a |"

    a_silent_stream_whose_task_another_server_does_not_know: first_turn(STREAMS) "
        0  task working     | working   | read 30
        30 silence          |           | get 30
        30 shown -32001     |           | read 60
        31 whole a          | whole a   | read 61
        31 status completed | completed |"

    an_outage_is_waited_out_and_noted_once: first_turn(POLLED) "
        0    task working | working      | read 30
        0    end          |              | get 0.1
        1    shown broken | lost contact | get 1.13
        9000 shown 502    |              | get 9005"

    an_error_that_does_not_pass: first_turn(POLLED) "
        0   task working  | working      | read 30
        0   end           |              | get 0.1
        0   shown working | working      | get 0.1
        8   shown -32000  | lost contact | get 9
        128 shown -32000  | lost track   |"

    a_task_that_shows_late_or_at_only_one_server: first_turn(POLLED) "
        0  task working          | working         | read 30
        0  end                   |                 | get 0.1
        1  shown -32001          |                 | get 1.25
        8  shown working         | working         | get 9
        16 shown -32001          |                 | get 16.25
        17 shown completed out=a | completed out=a |"

    a_task_that_never_shows: first_turn(POLLED) "
        0  task working | working     | read 30
        0  end          |             | get 0.1
        1  shown -32001 |             | get 1.25
        11 shown -32001 | never shown |"

    a_signature_that_is_refused_for_a_while: first_turn(FollowingTerms { is_signed: true, ..POLLED }) "
        0 task working | working      | read 30
        0 end          |              | get 0.1
        8 shown 401    | lost contact | get 9"

    the_same_after_the_stream_was_ended_for_it: first_turn(FollowingTerms { is_signed: true, ..STREAMS }) "
        0 task working           | working         | read 30
        0 end -32001             | lost contact    | get 0.1
        8 shown 401              |                 | get 9
        9 shown completed out=a  | completed out=a |"

    a_credential_that_is_refused: first_turn(POLLED) "
        0 task working | working     | read 30
        0 end          |             | get 0.1
        8 shown 401    | never shown |"
}

// Questions and later messages.
habits! {
    a_reply_that_still_shows_the_old_question: after_question(Start::Reply, POLLED) "
        0   task input-required says=which? id=q at=100  | working                    | read 30
        0   end                                          |                            | get 0.1
        8   shown input-required at=100                  | working                    | get 9
        16  shown input-required says=which? id=q at=101 | input-required says=which? |"

    an_answer_that_is_refused_in_mid_stream: after_question(Start::Reply, STREAMS) "
        0 task input-required says=which? id=q  | working      | read 30
        0 end -32602                            | lost contact | get 0.1
        0 shown input-required says=which? id=q | refusal      |"

    authorisation_at_a_remote_that_shows_no_task: first_turn(POLLED) "
        0  task auth-required says=sign_in | auth-required says=sign_in | read 30
        0  end                             |                            | get 0.1
        8  shown -32001                    |                            | get 9
        24 shown -32601                    | hung up                    | get 27
        80 shown -32601                    |                            | get 85
        96 shown -32601                    |                            | get 101"

    a_turn_that_opens_without_the_earlier_artifacts:
        after_question(Start::Reply, FollowingTerms { has_artifacts: true, ..STREAMS }) "
        0 task working             | working            | read 30
        0 whole b                  | whole b            | read 30
        0 status completed         |                    | get 0
        0 shown completed out=both | completed out=both |"

    a_question_that_is_only_in_the_progress: first_turn(STREAMS) "
        0 status working says=which? | working says=which?                       | read 30
        0 status input-required      |                                           | read 1
        0 end                        |                                           | get 0
        0 shown -32601               | input-required says=which? history=which? |"

    the_same_words_under_a_new_id: after_question(Start::Reply, POLLED) "
        0 task input-required says=which? id=q2 | input-required says=which? |"

    a_question_that_is_only_in_the_history: first_turn(POLLED) "
        0 task input-required history=which? | input-required says=which? history=which? |"

    an_old_question_in_the_history_is_no_answer: after_question(Start::Reply, POLLED) "
        0 task completed history=which? id=q | completed |"

    a_message_in_reply_to_an_answer_while_the_task_waits: after_question(Start::Reply, POLLED) "
        0 message a_day,_please                    |                      | read 3
        0 end                                      |                      | get 0
        0 shown input-required says=which? id=q    | remark a_day,_please |"

    the_same_where_the_task_is_gone: after_question(Start::Reply, POLLED) "
        0 message booked |                | read 3
        0 end            |                | get 0
        0 shown -32001   | message booked |"

    a_waiting_task_is_left_alone_until_it_has_moved_on: after_question(WAITING, STREAMS) "
        0 shown input-required                   | still waiting           | get 0.1
        0 shown input-required says=which? id=q2 | still waiting           | get 0.1
        0 shown working at=99                    | still waiting           | get 0.1
        0 shown -32001                           | still waiting           | get 0.1
        0 shown canceled says=expired            | canceled says=expired   |"

    a_waiting_task_that_resumes_by_itself: after_question(WAITING, STREAMS) "
        0 shown working at=101 | working | subscribe 0.1"

    authorisation_that_arrives_while_the_stream_is_open: first_turn(STREAMS) "
        0 status auth-required says=sign_in | auth-required says=sign_in | read 30
        9 whole a                           | whole a                    | read 39
        9 status completed                  | completed                  |"

    a_stream_that_closes_on_a_request_for_authorisation: first_turn(STREAMS) "
        0 status auth-required says=sign_in | auth-required says=sign_in          | read 30
        0 end                               |                                     | get 0.1
        1 shown auth-required says=sign_in  | auth-required says=sign_in          | get 1.13
        4 shown auth-required says=sign_in  | auth-required says=sign_in; hung up | subscribe 4.5"

    a_second_message_whose_work_the_first_stream_never_shows: first_turn(LEGACY) "
        0 task working          | working         | read 30
        8 interjection          |                 | read 9
        9 silence               |                 | get 9
        9 shown working         |                 | read 10.13
        9 status completed      |                 | get 9
        9 shown completed out=b | completed out=b |"
}
