! Writes heat.bp on two ranks, as conformance/scenarios/golden/fortran.toml describes it.
!
!   gfortran heat.f90 -I$PREFIX/include -I$PREFIX/include/adios2/fortran -L$PREFIX/lib \
!       -ladios2_fortran_mpi -ladios2_fortran -lmpifort -Wl,-rpath,$PREFIX/lib
!   mpiexec -n 2 ./a.out
program heat
    use adios2
    implicit none
    include 'mpif.h'

    type(adios2_adios) :: adios
    type(adios2_io) :: io
    type(adios2_engine) :: engine
    type(adios2_attribute) :: attribute
    type(adios2_variable) :: v_temperature, v_material, v_modes, v_particles, v_step, v_scheme
    ! Each rank has two columns of a 3 by 4 plate, inside a margin of ghost cells.
    real(8) :: temperature(0:4, 0:3)
    integer(2) :: material(2, 3, 1)
    complex(4) :: modes(2)
    real(4), allocatable :: particles(:, :)
    integer :: rank, step, i, j, e
    integer(8) :: r

    call MPI_Init(e)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
    r = rank
    call adios2_init(adios, MPI_COMM_WORLD, e)
    call adios2_declare_io(io, adios, 'heat', e)
    call adios2_set_engine(io, 'BP5', e)

    call adios2_define_variable(v_temperature, io, 'temperature', adios2_type_dp, 2, &
                                [3_8, 4_8], [0_8, 2*r], [3_8, 2_8], .true., e)
    call adios2_set_memory_selection(v_temperature, 2, [1_8, 1_8], [5_8, 4_8], e)
    call adios2_define_variable(v_material, io, 'material', adios2_type_integer2, 3, &
                                [2_8, 3_8, 2_8], [0_8, 0_8, r], [2_8, 3_8, 1_8], .true., e)
    call adios2_define_variable(v_modes, io, 'modes', adios2_type_complex, 1, &
                                [4_8], [2*r], [2_8], .true., e)
    call adios2_define_variable(v_particles, io, 'particles', adios2_type_real, 2, &
                                adios2_null_dims, adios2_null_dims, [3_8, r + 1], .true., e)
    call adios2_define_variable(v_step, io, 'step', adios2_type_integer4, e)
    call adios2_define_variable(v_scheme, io, 'scheme', adios2_type_string, e)
    if (rank == 0) then
        call adios2_define_attribute(attribute, io, 'unit', 'K', 'temperature', e)
        call adios2_define_attribute(attribute, io, 'spacing', [0.5_8, 0.25_8], 2, e)
        call adios2_define_attribute(attribute, io, 'axes', ['x    ', 'depth'], 2, e)
    end if

    material = reshape([(int(10*rank + i, 2), i=1, 6)], shape(material))
    modes = [(cmplx(2*rank + i, -0.5*i), i=1, 2)]
    particles = reshape([(rank + 0.125*i, i=1, 3*(rank + 1))], [3, rank + 1])
    temperature = -1

    call adios2_open(engine, io, 'heat.bp', adios2_mode_write, e)
    do step = 1, 2
        forall (i=1:3, j=1:2) temperature(i, j) = 100*step + 10*(2*rank + j) + i
        call adios2_begin_step(engine, e)
        call adios2_put(engine, v_temperature, temperature, e)
        if (rank == 0) call adios2_put(engine, v_step, step, e)
        if (step == 1) then
            call adios2_put(engine, v_material, material, e)
            call adios2_put(engine, v_modes, modes, e)
            call adios2_put(engine, v_particles, particles, e)
            if (rank == 0) call adios2_put(engine, v_scheme, 'explicit Euler   ', e)
        end if
        call adios2_end_step(engine, e)
    end do
    call adios2_close(engine, e)
    call adios2_finalize(adios, e)
    call MPI_Finalize(e)
end program heat
