! Rank 1 waits, in a broadcast or a loop of tests, until rank 0 sees the end of its standard input.
! Built with -DF08, -DMODULE or neither, for each of the three bindings. A second argument asks to sleep.
program wait_probe
#if defined(F08)
   use mpi_f08
   implicit none
   type(MPI_Request) :: request
#elif defined(MODULE)
   use mpi
   implicit none
   integer :: request
#else
   implicit none
   include 'mpif.h'
   integer :: request
#endif
   integer :: rank, value, error
   logical :: done = .false.
   character(len=8) :: mode

   call get_command_argument(1, mode)
   call MPI_Init(error)
   call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
   if (command_argument_count() > 1) call MPI_Pcontrol(1003)
   call MPI_Barrier(MPI_COMM_WORLD, error)
   if (rank == 0) then
      read (*, *, iostat=error)
      value = 42
   else
      print '(a, i0)', 'pid ', getpid()
      flush (6)
   end if
   if (mode == 'test') then
      call MPI_Ibarrier(MPI_COMM_WORLD, request, error)
      do while (.not. done)
         call MPI_Test(request, done, MPI_STATUS_IGNORE, error)
      end do
   end if
   call MPI_Bcast(value, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
   if (rank == 1) print '(a, i0)', 'value ', value
   call MPI_Finalize(error)
end program
