// The functions that a short task and an `exec` usually run. arrange.ts has them parsed at once, and all others when one
// of those is first called. So a name that is missing here only costs time, and test/sweeps/forks.test.ts reports it.

const IN_BOTH = `
  add_default_variables add_job_variables add_variables become_program dismiss_canary enter_attempt enter_run
  enter_unit exec_for_user export_late_variables export_user_variables extend_plan find_editable_path
  find_environment_dir find_start_dir find_variable is_canary_unharmed is_given_late load_plan make_empty_folders
  make_scratch on_files
  on_signal open_items open_pipe open_pipe_without_process plan_count plan_forget plan_list read_plan_lines
  read_process_status send_signal set_array set_result set_user_environment_aside set_user_variable start_canary
  start_trace store_read_installed store_sync_code trace`;

const IN_JOB = `
  add_rank_variables append_record are_roles_gone await await_program_pid await_step become_rank_program
  become_role_command begin_stage capture_job_shell capture_shell check_deadlines check_inputs check_program_port
  check_runtime_environment check_shared_links choose_sample_pause classify_failure collect_slurm_messages conclude
  count_memory_kills create_log current_time decide_next dismiss_program_reaper drain_until end_attempt
  enter_packed_task enter_rank enter_slurm_job feed_after_job fill_in_parameters find_cgroups find_descendants
  find_failure_marker find_feeder_exit_code find_job_nodes find_kill_deadline find_log_sizes find_node_memory
  find_owned find_role_hosts find_shared_failure find_task_values find_unmet_need find_user_variable forget_preparer
  greet_supervisor handle_message handle_rank_message has_cpu_cgroup has_failed_for_memory has_group_member
  has_later_chunks_to_queue has_leftovers has_memory_cgroup has_memory_kill has_message has_more_to_queue
  has_shared_copy has_task_folders have_vanished in_both install_for_attempt is_alive is_being_preempted is_chunk_ending
  is_concluded
  is_expecting_controls is_old_copy is_open_allocation is_prepared is_program_opening_port is_step_current
  is_still_building is_terminated is_try_current is_unit_cancelled is_warning_due keep_launcher keep_preparer
  keep_program kill_when_overdue latest_listing_serial launcher_ended launcher_started list_files load_task_line
  look_for_memory_kills look_for_srun_in_command main_job main_rank main_task make_links may_start
  move_times_to_present next_message note_cpu_ticks note_memory note_srun number_attempt open_inbox paths_of pause_for
  place_code place_task_code plan_item post prepare_attempt prepare_task_values prepare_value_names
  prepare_word_with_braces preparer_ended preparer_reached preparer_started program_exited program_started rank_exited
  rank_finished rank_greeted rank_is_listening read_beat read_cgroup_cpu read_cgroup_memory read_counters
  read_expected_controls read_latest_try read_number read_page_size read_process read_ready_try read_resident_memory
  read_shares read_slurm_messages read_task_parameters read_try_number reap_after record_event record_first_copy
  record_memory_kill release_ports release_workers relist remove_scratch remove_tree report_ready report_usage
  require_claim reset_attempt reset_controls reset_deadlines reset_preparer reset_rank_reports reset_roles run_setup
  run_stages sample_cgroup sample_cgroup_memory sample_gpus sample_process_memory sample_processes sample_usage
  find_stated_reason
  says_job_ended says_out_of_memory says_reason serve_rank set_ready_deadline set_warning_deadline should_retry
  skip_old_controls slurm slurm_show_job sort_by_time split_params_line start_attempt start_controller start_gpu_usage
  start_memory start_preparer start_program start_ready_deadline start_reaper start_role start_usage start_workers
  stop_preparer stop_program stop_roles store_build_once store_chunk_job store_claim_chunk store_delete_files
  store_find_ready_build store_install_code store_is_cancelled store_is_live store_is_replaced store_is_resubmitted
  store_notifies store_params_file store_prepare_once store_starved_runs store_trim_copy supervise tell_roles terminate_owned
  unpack_code wait_for_child workers_are_ready workers_have_greeted write_usage`;

const IN_EXEC = `
  add_exec_variables await_saved_shell become_command begin_change can_replace_edited count_until_released
  drop_user_variables find_link_above forget_bytecode hide_single_task is_interactive_request keep_command list_edited
  main_exec on_exit read_request release_copy_lock replace_edited restamp revalidate_file store_adopt_prepared_copy
  store_lock_copy sync_code wait_for_end_of_input`;

// A trap mostly runs inside a `read -t`. If it then loads the rest of the program and that read times out, bash 5.2
// abandons the trap, and every later `return` without a number gives a wrong status. So these must not be missing.
const TRAPS_IN_JOB = 'expect_controls preparer_got_term rank_got_term supervisor_got_term supervisor_got_urg';
const TRAPS_IN_EXEC = 'find_descendants pass_signal_to_command signal_has_spread';

const namesIn = (text: string) => text.trim().split(/\s+/);

export const QUICK_STARTS = [
  { processes: ['job', 'rank', 'task'], functions: namesIn(`${IN_BOTH} ${IN_JOB} ${TRAPS_IN_JOB}`) },
  { processes: ['exec'], functions: namesIn(`${IN_BOTH} ${IN_EXEC} ${TRAPS_IN_EXEC}`) },
];
