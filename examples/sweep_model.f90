! The work and the report that sweep_before.f90 and sweep.f90 share.
module sweep_model
  implicit none
  integer, parameter :: cases = 50

contains

  ! Solves Kepler's equation by Newton's method. Case 13 is an orbit that is not closed.
  logical function solve(case, anomaly)
    integer, intent(in) :: case
    real(8), intent(out) :: anomaly
    real(8) :: eccentricity
    integer :: step
    eccentricity = merge(1.5d0, case/100d0, case == 13)
    solve = eccentricity < 1
    anomaly = 1
    do step = 1, merge(20, 0, solve)
      anomaly = anomaly - (anomaly - eccentricity*sin(anomaly) - 1)/(1 - eccentricity*cos(anomaly))
    end do
  end function

  subroutine report(anomalies, solved)
    real(8), intent(in) :: anomalies(:)
    logical, intent(in) :: solved(:)
    print '(i0, a, f0.6)', count(solved), ' cases solved, sum ', sum(anomalies, solved)
  end subroutine
end module
